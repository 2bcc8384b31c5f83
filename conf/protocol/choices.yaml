name: choices
instruction: Answer only with {options}.
judge: vocabulary
prefill: false
