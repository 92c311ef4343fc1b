"""From source to PTX, behind the interface in `compiler.py`; and NVIDIA's ptxas."""
