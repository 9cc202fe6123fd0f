"""What the warehouse keeps of its sources: every row as text, and a record of which file it came from."""
