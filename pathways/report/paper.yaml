# What "Pathways of Visual Information Flow in Vision-Language Models" ran, and the values that it prints.

# A study counts as the paper's experiment only if it has these settings.
questions:
  recognition: What is the shape of the object in the image?
  relations: Where is the {object1} in relation to the {object2}?
  localization: Where is the {object1} in the image?

protocols:
  open: {instruction: Answer with a single word., judge: answer_set, prefill: true}
  choices: {instruction: "Answer only with {options}.", judge: vocabulary, prefill: false}

datasets: # Tables 5, 6 and 10
  - name: shapes
    title: Shapes Recognition
    task: recognition
    examples: 400
    pairs: 200
    answers: circle, square, star, triangle
    settings: {image_size: 448}
  - name: shapes
    title: Shapes Relations
    task: relations
    examples: 400
    pairs: 200
    answers: above, below, left, right
    settings: {image_size: 448}
  - name: shapes
    title: Shapes Localization
    task: localization
    examples: 400
    pairs: 200
    answers: bottom, left, right, top
    settings: {image_size: 448}
  - name: coco_recognition
    title: COCO recognition
    task: recognition
    examples: 146
    pairs: 73
    answers: >-
      backpack, banana, baseball bat, bird, book, bowl, carrot, cat, cell phone, cup, dog, donut, frisbee, giraffe,
      hair drier, horse, hot dog, kite, laptop, remote, toothbrush, vase
  - name: controlled_clevr
    title: Controlled CLEVR
    task: relations
    examples: 408
    pairs: 204
    answers: behind, front, left, right
  - name: controlled_images
    title: Controlled Images
    task: relations
    examples: 412
    pairs: 206
    answers: left, on, right, under
  - name: coco_two
    title: COCO_two
    task: relations
    examples: 440
    pairs: 279
    answers: above, below, left, right
  - name: vg_two
    title: VG_QA_two
    task: relations
    examples: 288
    pairs: 264
    answers: behind, front, left, right
  - name: vsr
    title: VSR
    task: relations
    examples: 298
    pairs: 37
    answers: above, behind, below, front, left, right
    settings: {split: test}
  - name: coco_one
    title: COCO_one
    task: localization
    examples: 2247
    pairs: 1140
    answers: bottom, left, right, top
  - name: vg_one
    title: VG_QA_one
    task: localization
    examples: 1160
    pairs: 768
    answers: bottom, left, on, right, top

# The paper repeats Table 12 and Figure 4 for its other models, under other numbers.
renumbered:
  llava-hf/llava-1.5-7b-hf: {table12: table13, figure4: figure16}
  OpenGVLab/InternVL3_5-4B-HF: {table12: table14, figure4: figure15}

results: # by checkpoint and table, in the paper's units. A column is protocol/measure.
  Qwen/Qwen3-VL-4B-Instruct:
    table1:
      columns: [open/n, choices/accuracy, open/accuracy, open/no_image]
      rows:
        synthetic_recognition: [400, 100.0, 100.0, 24.5]
        synthetic_relations: [400, 100.0, 100.0, 25.0]
        synthetic_localization: [400, 100.0, 100.0, 24.0]
        natural_recognition: [146, 100.0, 97.9, 9.6]
        natural_relations: [1846, 85.3, 85.1, 26.4]
        natural_localization: [3407, 72.1, 55.7, 22.7]
    table2:
      columns: [open/n, open/text, open/image]
      rows:
        synthetic_recognition: [200, 0.0, 100.0]
        synthetic_relations: [200, 98.0, 2.0]
        synthetic_localization: [200, 0.0, 100.0]
        natural_recognition: [61, 3.3, 96.7]
        natural_relations: [959, 91.4, 8.6]
        natural_localization: [1770, 89.9, 10.1]
    table3:
      columns: [open/n, open/restoration, open/noise, choices/n, choices/restoration, choices/noise]
      rows:
        synthetic_recognition: [400, 1.00, 100.0, 400, 1.00, 100.0]
        synthetic_relations: [400, 1.00, 100.0, 400, 1.00, 100.0]
        synthetic_localization: [400, 0.08, 100.0, 400, 0.80, 100.0]
        natural_recognition: [144, 0.82, 81.9, 146, 0.99, 99.3]
        natural_relations: [1361, 1.00, 94.9, 1401, 0.98, 97.9]
        natural_localization: [1897, 1.00, 95.8, 2471, 0.92, 92.7]
    table4:
      columns: [open/image_to_last, open/image_to_text, open/text_to_last]
      rows:
        synthetic_recognition: [0.0, 0.0, 0.0]
        synthetic_relations: [0.0, -10.5, 0.0]
        synthetic_localization: [0.0, 0.0, 0.0]
        natural_recognition: [1.4, -2.7, 2.1]
        natural_relations: [-1.5, -34.9, -1.5]
        natural_localization: [3.6, -18.3, -1.6]
    table7:
      columns: [choices/accuracy, open/accuracy, open/no_image]
      rows:
        shapes_relations: [100.0, 100.0, 25.0]
        shapes_localization: [100.0, 100.0, 24.0]
        shapes_recognition: [100.0, 100.0, 24.5]
        controlled_clevr: [99.8, 94.6, 25.0]
        controlled_images: [97.8, 99.5, 25.0]
        coco_two: [78.6, 76.8, 36.6]
        vg_two: [84.4, 79.9, 19.1]
        vsr: [59.1, 69.5, 22.1]
        coco_one: [68.4, 55.6, 25.2]
        vg_one: [79.3, 55.7, 17.7]
        coco_recognition: [100.0, 97.9, 9.6]
    table8:
      columns: [open/n, open/noise, open/black]
      rows:
        shapes_relations: [400, 100.0, 100.0]
        shapes_localization: [400, 100.0, 100.0]
        shapes_recognition: [400, 100.0, 100.0]
        controlled_clevr: [384, 84.4, 84.7]
        controlled_images: [410, 100.0, 100.0]
        coco_two: [338, 98.2, 99.1]
        vg_two: [229, 98.7, 97.8]
        coco_one: [1250, 95.3, 96.1]
        vg_one: [647, 96.8, 98.0]
        coco_recognition: [144, 81.9, 91.7]
    table9:
      columns: [open/Clean, open/Corrupted, open/Patched]
      rows:
        “center”: [184, 0, 399]
        “left”: [108, 0, 0]
        “right”: [108, 0, 1]
        “now”: [0, 400, 0]
        Answer in the top 5: [null, 0, 295]
        Answered correctly: [400, 0, 400]
        "N": [400, 400, 400]
    table10:
      columns: [open/n, open/accuracy]
      rows:
        controlled_clevr: [408, 100.0]
        controlled_images: [412, 99.0]
        coco_two: [558, 97.7]
        vg_two: [528, 97.3]
        coco_one: [2280, 95.2]
        vg_one: [1536, 97.2]
        vsr: [74, 90.5]
    table11:
      columns: [open/noise, open/black, open/white]
      rows:
        natural_recognition: [81.9, 91.7, 91.7]
        natural_relations: [94.9, 95.1, 94.7]
        natural_localization: [95.8, 96.7, 96.1]
        synthetic_all: [100.0, 100.0, 100.0]
    table12:
      columns: [open/base, open/no_image, open/image_to_last, open/image_to_text, open/text_to_last]
      rows:
        shapes_relations: [100.0, 25.0, 0.0, -10.5, 0.0]
        shapes_localization: [100.0, 24.0, 0.0, 0.0, 0.0]
        shapes_recognition: [100.0, 24.5, 0.0, 0.0, 0.0]
        controlled_clevr: [94.6, 25.0, -9.6, -41.2, -6.9]
        controlled_images: [99.5, 25.0, 0.0, -40.5, 0.0]
        coco_two: [76.8, 36.6, 1.6, -27.5, 0.7]
        vg_two: [79.9, 19.1, 0.7, -27.8, 0.3]
        coco_one: [55.6, 25.2, 2.0, -17.0, -0.7]
        vg_one: [55.7, 17.7, 6.8, -20.9, -3.5]
        vsr: [69.5, 22.1, 0.7, -36.6, -1.3]
  llava-hf/llava-1.5-7b-hf:
    table10:
      columns: [open/n, open/accuracy]
      rows:
        controlled_clevr: [408, 100.0]
        controlled_images: [412, 96.4]
        coco_two: [558, 81.7]
        vg_two: [528, 81.2]
        coco_one: [2280, 87.0]
        vg_one: [1536, 88.2]
        vsr: [74, 73.0]
    table13:
      columns: [open/base, open/no_image, open/image_to_last, open/image_to_text, open/text_to_last]
      rows:
        shapes_relations: [28.5, 24.8, -0.2, -3.7, -0.2]
        shapes_localization: [75.8, 27.5, -5.5, -49.5, -47.2]
        shapes_recognition: [100.0, 24.5, -0.5, -75.5, -16.5]
        controlled_clevr: [67.4, 25.0, -2.7, -42.4, -38.2]
        controlled_images: [29.1, 25.0, 1.0, -4.1, -4.1]
        coco_two: [55.2, 30.7, -0.9, -26.1, -22.7]
        vg_two: [38.9, 3.8, 0.7, -34.0, -13.9]
        coco_one: [46.4, 25.6, 0.3, -21.1, -19.6]
        vg_one: [16.3, 0.2, 4.4, -15.5, -9.4]
        vsr: [35.9, 10.7, -4.7, -21.1, -28.9]
  OpenGVLab/InternVL3_5-4B-HF:
    table10:
      columns: [open/n, open/accuracy]
      rows:
        controlled_clevr: [408, 100.0]
        controlled_images: [412, 99.0]
        coco_two: [558, 95.0]
        vg_two: [528, 92.2]
        coco_one: [2280, 89.6]
        vg_one: [1536, 91.4]
        vsr: [74, 81.1]
    table14:
      columns: [open/base, open/no_image, open/image_to_last, open/image_to_text, open/text_to_last]
      rows:
        shapes_relations: [100.0, 28.2, 0.0, -37.0, 0.0]
        shapes_localization: [100.0, 23.0, -1.5, 0.0, -9.0]
        shapes_recognition: [100.0, 26.5, 0.0, 0.0, 0.0]
        controlled_clevr: [81.6, 25.0, -2.9, -18.6, 1.2]
        controlled_images: [98.8, 25.0, -0.5, -27.2, -0.5]
        coco_two: [73.9, 36.1, -0.7, -23.4, -3.4]
        vg_two: [65.3, 19.8, -2.8, -25.0, -0.3]
        coco_one: [51.9, 26.0, 5.5, -15.0, -0.5]
        vg_one: [27.6, 19.5, 13.6, -18.9, 3.4]
        vsr: [40.9, 8.7, -2.7, -18.8, -1.3]
