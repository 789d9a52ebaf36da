"""Ways to classify and score items, in a folder for each job."""
