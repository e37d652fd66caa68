"""One module for each framework. Its `attach` is given the module that the job has just imported."""
