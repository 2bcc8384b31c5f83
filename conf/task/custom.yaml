# What dataset=custom is filed under, unless you name another task.
name: custom
question: null
