"""What goes on paper: QR labels, tray maps and worksheets."""
