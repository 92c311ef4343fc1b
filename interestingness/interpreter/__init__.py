"""PTX to outcome, trace and undefined behaviour, on the CPU."""
