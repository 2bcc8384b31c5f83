name: localization
question: Where is the {object1} in the image?
