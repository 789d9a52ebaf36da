"""Public and generated datasets, and the tasks drawn from them."""
