"""The whole job in one go: train on a log's earlier part, replay the rest, and show how well that went."""
