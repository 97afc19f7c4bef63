"""Pure statistics: records in, figures out."""
