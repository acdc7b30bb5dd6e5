"""The scores of extraction, as in Han et al., "Is Information Extraction Solved by ChatGPT?"."""
