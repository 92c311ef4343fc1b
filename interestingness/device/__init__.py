"""PTX to outcome, on warm GPU workers."""
