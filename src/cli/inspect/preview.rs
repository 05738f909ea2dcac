//! A tensor's first cells, taken from the input as it passes.

use crate::cli::memory;
use crate::cli::numbers::Numbers;
use crate::cli::tensor::{Tensor, step};
use crate::codec::{Format, Layout, Output, Plan, Progress, Target, Transcoder};

/// Bytes of text that are shown, at most.
const WIDTH: usize = 96;

pub struct Preview {
    /// Gone once there is enough text.
    maker: Option<Maker>,
    out: Output,
}

enum Maker {
    /// An array's elements are printed in the order stored.
    Elements(Layout),
    /// A Vespa tensor is printed as JSON, which shows its labels too.
    Json(Box<Transcoder>),
}

impl Preview {
    pub fn new(tensor: &Tensor, plan: &Plan) -> Self {
        let maker = tensor.array().map(|array| Maker::Elements(array.layout)).or_else(|| {
            let plan = Plan { target: Target::Encoded(Format::Json), ..plan.clone() };
            let transcoder = Transcoder::try_new(plan, memory::limits().with_step(4096));
            transcoder.ok().map(|transcoder| Maker::Json(transcoder.into()))
        });
        Self { maker, out: Output::default() }
    }

    /// A fault only ends the preview. It is for the summary to report.
    pub fn watch(&mut self, mut chunk: &[u8], last: bool) {
        match self.maker.take() {
            Some(Maker::Elements(layout)) => {
                let first = &chunk[..chunk.len().min(WIDTH * layout.size())];
                let _ = Numbers::new(layout, None).print(first, &mut self.out.bytes, || b',');
                self.out.bytes.pop();
            }
            Some(Maker::Json(mut transcoder)) => {
                while cells_of(&self.out.bytes).len() <= WIDTH + 1 {
                    match step(&mut transcoder, &mut chunk, last, &mut self.out) {
                        Ok(Progress::Paused) => {}
                        Ok(Progress::Done) if !last => return self.maker = Some(Maker::Json(transcoder)),
                        Ok(Progress::Done) => {
                            self.out.bytes.pop();
                            break;
                        }
                        Err(_) => break,
                    }
                }
                self.out.bytes = cells_of(&self.out.bytes).to_vec();
            }
            None => {}
        }
    }

    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.out.bytes);
        if text.len() <= WIDTH {
            return text.into_owned();
        }
        // At a comma, since part of a number would read as another number.
        let shown = &text[..text.floor_char_boundary(WIDTH)];
        format!("{}...", &shown[..shown.rfind(',').map_or(0, |comma| comma + 1)])
    }
}

/// What follows `{"type":"...","values":`. A type has no colon.
fn cells_of(json: &[u8]) -> &[u8] {
    json.splitn(3, |&byte| byte == b':').nth(2).unwrap_or_default()
}
