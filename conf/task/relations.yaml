name: relations
question: Where is the {object1} in relation to the {object2}?
