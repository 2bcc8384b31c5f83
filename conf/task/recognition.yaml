name: recognition
question: What is the shape of the object in the image?
