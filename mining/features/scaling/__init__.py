"""From raw values to features that are centred, scaled and complete."""
