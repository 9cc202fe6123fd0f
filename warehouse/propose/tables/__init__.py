"""Sample and profile the tables, and find how they and their columns relate."""
