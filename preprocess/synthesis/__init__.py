"""Questions made from stories, and changed copies of questions."""
