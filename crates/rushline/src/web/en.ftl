skip = Skip to the content
to-start = Go to the first page
