"""The text of Word, PDF, HTML, Markdown and plain files, with its headings, tables and pages."""
