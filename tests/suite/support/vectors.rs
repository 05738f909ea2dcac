//! The cases in `tests/vectors`, whose results come from running Vespa's own code.

use serde_json::Value;

use super::hex;

pub struct Case(pub Value);

pub fn cases(file: &str, count: usize) -> Vec<Case> {
    let cases = cases_at(&format!("{}/tests/vectors/{file}.jsonl", env!("CARGO_MANIFEST_DIR")));
    assert_eq!(cases.len(), count);
    cases
}

pub fn cases_at(path: &str) -> Vec<Case> {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| Case(serde_json::from_str(line).unwrap())).collect()
}

impl Case {
    /// Empty where the case has no such text.
    pub fn text(&self, key: &str) -> &str {
        self.0[key].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.text("name")
    }

    pub fn bytes(&self, key: &str) -> Vec<u8> {
        hex(self.0[key].as_str().unwrap())
    }

    pub fn list(&self, key: &str) -> &[Value] {
        self.0[key].as_array().unwrap()
    }

    pub fn labels(&self) -> Vec<String> {
        let labels = self.list("labels").iter().flat_map(|block| block.as_array().unwrap());
        labels.map(|label| label.as_str().unwrap().to_owned()).collect()
    }

    pub fn shape(&self) -> Vec<u64> {
        let blocks = (!self.list("mapped").is_empty()).then(|| self.list("labels").len() as u64);
        blocks.into_iter().chain(self.list("indexed").iter().map(|pair| pair[1].as_u64().unwrap())).collect()
    }
}
