title: A Short Book of Bread
lang: en
identifier: urn:example:short-book-of-bread
