"""Ways in. They translate, and hold no rule and no SQL."""
