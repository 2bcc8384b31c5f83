name: open
instruction: Answer with a single word.
judge: answer_set
prefill: true
