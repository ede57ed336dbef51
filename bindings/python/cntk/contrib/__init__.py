"""What CNTK kept outside its core."""
