"""The arrays that the recurrent reader reads."""
