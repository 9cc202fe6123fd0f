"""Which customers are about to stop buying, learnt from their purchases alone."""
