"""From any file or frame to typed rows."""
