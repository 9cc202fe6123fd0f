"""A trained model: what it predicts, what is known of it, and how it is kept."""
