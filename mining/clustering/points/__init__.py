"""Members as points: their distances, a sample of them, and the rules and passes that label them."""
