"""What the commands print: events, progress and summaries."""
