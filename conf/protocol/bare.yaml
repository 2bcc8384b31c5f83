name: bare
instruction: ""
judge: answer_set
prefill: false
