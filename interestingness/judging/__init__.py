"""What is wrong with a file, who is to blame, and whether a candidate is still that bug."""
