kind: rating
limit: 3
raters_per_item: 2
questions:
- fluency
- preference
