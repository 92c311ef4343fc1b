"""The one model of PTX: syntax, control flow and data flow."""
