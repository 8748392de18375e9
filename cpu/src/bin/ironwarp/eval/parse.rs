//! A subset of Python's expressions, parsed to instructions for a stack.

/// How deep parentheses and signs may nest.
const MAX_DEPTH: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Index {
    At(i64),
    Slice([Option<i64>; 3]),
    NewAxis,
    Ellipsis,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Number(f64),
    Name(String),
    Negate,
    /// One of `+ - * / @`.
    Binary(char),
    Transpose,
    Subscript(Vec<Index>),
    /// With the number of arguments.
    Call(String, usize),
}

/// An action, or an error's message, with its column, counted in characters from 0.
pub type Located<T> = (usize, T);
type Result<T = ()> = std::result::Result<T, Located<String>>;

pub fn parse(text: &str) -> Result<Vec<Located<Action>>> {
    let mut parser = Parser { text: text.chars().collect(), at: 0, depth: 0, actions: Vec::new() };
    parser.sum()?;
    if parser.peek().is_some() { parser.expected("an operator") } else { Ok(parser.actions) }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(is_in_name)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

struct Parser {
    text: Vec<char>,
    at: usize,
    depth: usize,
    actions: Vec<Located<Action>>,
}

impl Parser {
    /// Moves to the next character that is no space.
    fn peek(&mut self) -> Option<char> {
        self.take_while(|_, c| c.is_whitespace());
        self.text.get(self.at).copied()
    }

    /// `wanted` is given the character before, too.
    fn take_while(&mut self, wanted: impl Fn(char, char) -> bool) -> String {
        let mut taken = String::new();
        while let Some(&c) = self.text.get(self.at).filter(|&&c| wanted(taken.chars().next_back().unwrap_or(' '), c)) {
            taken.push(c);
            self.at += 1;
        }
        taken
    }

    fn accept(&mut self, token: &str) -> bool {
        self.peek();
        let found = token.chars().enumerate().all(|(i, c)| self.text.get(self.at + i) == Some(&c));
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn expected<T>(&mut self, what: &str) -> Result<T> {
        let found = self.peek().map_or("the end".to_owned(), |c| format!("`{}`", c.escape_debug()));
        Err((self.at, format!("expected {what}, found {found}")))
    }

    fn close(&mut self, bracket: &str) -> Result {
        if self.accept(bracket) { Ok(()) } else { self.expected(&format!("`{bracket}`")) }
    }

    /// Operands joined from left to right by any of `operators`.
    fn chain(&mut self, operators: &str, operand: fn(&mut Self) -> Result) -> Result {
        operand(self)?;
        while let Some(operator) = self.peek().filter(|&c| operators.contains(c)) {
            let column = self.at;
            if self.accept("**") || self.accept("//") {
                return Err((column, format!("`{operator}{operator}` is not supported: the operators are + - * / @")));
            }
            self.at += 1;
            operand(self)?;
            self.actions.push((column, Action::Binary(operator)));
        }
        Ok(())
    }

    fn sum(&mut self) -> Result {
        self.chain("+-", |parser| parser.chain("*/@", Self::signed))
    }

    fn signed(&mut self) -> Result {
        self.peek();
        let column = self.at;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err((column, format!("the expression nests more than {MAX_DEPTH} deep")));
        } else if self.accept("-") {
            self.signed()?;
            self.actions.push((column, Action::Negate));
        } else if self.accept("+") {
            self.signed()?;
        } else {
            self.atom()?;
            self.suffixes()?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn atom(&mut self) -> Result {
        let column = self.at;
        let action = match self.peek() {
            _ if self.accept("(") => return self.sum().and_then(|()| self.close(")")),
            Some(c) if c.is_ascii_digit() || c == '.' => {
                let word =
                    self.take_while(|last, c| is_in_name(c) || c == '.' || ("eE".contains(last) && "+-".contains(c)));
                Action::Number(
                    word.replace('_', "").parse().map_err(|_| (column, format!("`{word}` is not a number")))?,
                )
            }
            Some(c) if is_in_name(c) => {
                let name = self.take_while(|_, c| is_in_name(c));
                if self.accept("(") { Action::Call(name, self.list(")", Self::sum)?.len()) } else { Action::Name(name) }
            }
            _ => return self.expected("a name, a number or `(`"),
        };
        self.actions.push((column, action));
        Ok(())
    }

    /// One or more items with commas between, and the closing bracket.
    fn list<T>(&mut self, bracket: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") && self.peek().is_none_or(|c| !bracket.contains(c)) {
            items.push(item(self)?);
        }
        self.close(bracket).map(|()| items)
    }

    fn suffixes(&mut self) -> Result {
        while let Some(c @ ('.' | '[')) = self.peek() {
            let column = self.at;
            self.at += 1;
            let action = match c {
                '[' => Action::Subscript(self.list("]", Self::index)?),
                _ if self.take_while(|_, c| is_in_name(c)) == "T" => Action::Transpose,
                _ => return Err((column, "the only attribute is `.T`; write functions as `exp(x)`".to_owned())),
            };
            self.actions.push((column, action));
        }
        Ok(())
    }

    fn index(&mut self) -> Result<Index> {
        if self.accept("None") {
            return Ok(Index::NewAxis);
        } else if self.accept("...") {
            return Ok(Index::Ellipsis);
        }
        match (self.integer()?, self.accept(":")) {
            (start, true) => {
                Ok(Index::Slice([start, self.integer()?, if self.accept(":") { self.integer()? } else { None }]))
            }
            (Some(index), false) => Ok(Index::At(index)),
            (None, false) => self.expected("an integer, a slice, `None` or `...`"),
        }
    }

    fn integer(&mut self) -> Result<Option<i64>> {
        self.peek();
        let (column, word) = (self.at, self.take_while(|last, c| c.is_ascii_digit() || (c == '-' && last == ' ')));
        (!word.is_empty())
            .then(|| word.parse().map_err(|_| (column, format!("`{word}` is not a 64-bit integer"))))
            .transpose()
    }
}
