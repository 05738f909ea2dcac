//! A progress bar, which draws itself only where standard error is a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner than this shows none.
const QUIET: Duration = Duration::from_millis(500);

/// It goes away when it is dropped.
pub struct Progress {
    bar: Option<ProgressBar>,
    due: Option<Instant>,
}

impl Progress {
    pub fn start() -> Self {
        Self { bar: None, due: Some(Instant::now() + QUIET) }
    }

    /// For output that goes to the terminal, which a bar would garble.
    pub fn hide(&mut self) {
        (self.bar, self.due) = (None, None);
    }

    pub fn show(&mut self, done: u64, total: Option<u64>, words: impl FnOnce() -> String) {
        if self.due.take_if(|due| *due <= Instant::now()).is_some() {
            let (bar, template) = match total {
                Some(total) => (ProgressBar::new(total), "{spinner} {wide_bar} {percent}%, {msg}"),
                None => (ProgressBar::no_length(), "{spinner} {msg}"),
            };
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            self.bar = Some(bar.with_style(style).with_finish(ProgressFinish::AndClear));
        }
        if let Some(bar) = &self.bar {
            bar.set_message(words());
            bar.set_position(done);
        }
    }

    /// Lets `print` write to standard error without the bar in its way.
    pub fn without(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
