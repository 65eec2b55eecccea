"""From bytes to whole records, for CSV and JSON Lines alike."""
