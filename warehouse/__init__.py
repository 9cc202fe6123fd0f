"""The model, its sources, the load and the warehouse file."""
