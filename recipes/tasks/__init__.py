"""The recipes for spans, choices and claims. A model wrote the tables in model_written/."""
