//! The header of a `.npy` file: a Python dictionary whose values are strings, words such as `False`, and tuples of words.

/// A value of the dictionary.
#[derive(Debug, PartialEq)]
pub enum Value<'a> {
    /// Without its quotes.
    Text(&'a str),
    Word(&'a str),
    Tuple(Vec<&'a str>),
}

/// The keys and their values, unless the text is not such a dictionary.
pub fn parse(text: &str) -> Option<Vec<(&str, Value<'_>)>> {
    let mut reader = Reader(text);
    reader.skip('{')?;
    let entries = reader.list('}', |reader| {
        let key = reader.text()?;
        reader.skip(':')?;
        Some((key, reader.value()?))
    })?;
    reader.0.trim().is_empty().then_some(entries)
}

/// The text that is still to be read. Each method skips white space first.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn skip(&mut self, mark: char) -> Option<()> {
        self.0 = self.0.trim_start().strip_prefix(mark)?;
        Some(())
    }

    fn text(&mut self) -> Option<&'a str> {
        let quote = ['\'', '"'].into_iter().find(|&quote| self.skip(quote).is_some())?;
        let text;
        (text, self.0) = self.0.split_once(quote)?;
        Some(text)
    }

    fn word(&mut self) -> Option<&'a str> {
        let start = self.0.trim_start();
        let word;
        (word, self.0) = start.split_at(start.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))?);
        (!word.is_empty()).then_some(word)
    }

    /// The items before `end`, with commas between them and perhaps one after the last.
    fn list<T>(&mut self, end: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.skip(end).is_none() {
            items.push(item(self)?);
            if self.skip(',').is_none() {
                self.skip(end)?;
                break;
            }
        }
        Some(items)
    }

    fn value(&mut self) -> Option<Value<'a>> {
        if self.skip('(').is_some() {
            return self.list(')', Self::word).map(Value::Tuple);
        }
        if self.0.trim_start().starts_with(['\'', '"']) {
            return self.text().map(Value::Text);
        }
        self.word().map(Value::Word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_value_is_read() {
        let expected = vec![
            ("a", Value::Text("<M8[ns]")),
            ("b", Value::Word("True")),
            ("c", Value::Tuple(vec!["2", "3L"])),
            ("d", Value::Tuple(vec![])),
        ];
        assert_eq!(parse("{'a': \"<M8[ns]\", \"b\":True, 'c': ( 2,3L, ), 'd': ()}  \n"), Some(expected));
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "{", "{'a'}", "{'a': 'b}", "{'a': (1 2)}", "{'a': ((1,),)}", "{'a': 1,,}", "{'a': 1} x"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
