// markdown-it loads this to rewrite a link's host. The page shows each address as it was written, and never calls it.

export default {};
