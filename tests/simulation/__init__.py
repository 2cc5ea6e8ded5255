"""Random workflows under random faults, on the real lifecycle, executor and store. A seed fixes all of it."""
