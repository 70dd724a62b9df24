"""Getting Stockfish 15.1 and talking to it."""
