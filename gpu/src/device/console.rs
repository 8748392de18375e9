//! The host's standard output.

/// Prints UTF-8 text that ends with a NUL, in one piece.
pub(crate) fn write(text: &[u8]) {
    on! {
        // SAFETY: the format takes one string.
        gpu: unsafe { _ = core::arch::nvptx::vprintf(c"%s".as_ptr().cast(), [text.as_ptr()].as_ptr().cast()) },
        host: std::print!("{}", std::string::String::from_utf8_lossy(&text[..text.len() - 1])),
    }
}
