//! Reads a whole body, which is also its own sample.

use std::sync::Arc;

use super::hits::Hits;
use super::survey::{Findings, Survey};
use super::table::{COLUMN, Extractor};
use crate::codec::limits::Meter;
use crate::documents::error::{Place, Reason, Result};
use crate::documents::limits::{MAX_DOCUMENT, MEMBER, PIECE, Room};
use crate::documents::mapping::Mapping;
use crate::documents::report::{Note, Report};
use crate::documents::split::Chunk;
use crate::documents::vespa::{Entries, USUAL_HITS};

/// Makes [`Hits`] of results, pages and visit lines. What a body gives does not depend on earlier ones.
pub struct HitReader {
    survey: Survey,
    /// What the last body showed, and its compiled plans, which serve any body that shows the same.
    last: Option<(Vec<Findings>, Extractor)>,
    meter: Option<Arc<dyn Meter>>,
}

impl HitReader {
    /// Memory is asked of `meter`, if there is one.
    pub fn new(mapping: Arc<Mapping>, meter: Option<Arc<dyn Meter>>) -> Self {
        Self { survey: Survey::new(mapping, Vec::new(), meter.clone()), last: None, meter }
    }

    /// The first bad row is an error. `is_labelled` makes maps of all mapped tensors, so that the
    /// types of a schema's fields do not rest on the body.
    pub fn read(&mut self, body: &[u8], is_labelled: bool, report: &mut Report) -> Result<Hits> {
        let (survey, mut room, mut held) = (&mut self.survey, Room::new(self.meter.clone()), 0);
        survey.restart(is_labelled);
        if body.len() > PIECE {
            // No more records than this can start, and each has its place noted.
            held = 16 * memchr::memchr2_iter(b'{', b'\n', body).count();
            room.cover(held)?;
        }
        let chunk = Chunk::whole(body)?;
        let mut entries = Entries::new(&chunk).with_room(room.another());
        let (mut rows, mut places) = (Vec::with_capacity(USUAL_HITS), Vec::with_capacity(6 * USUAL_HITS));
        while let Some((text, row)) = survey.selection().next(&mut entries, report) {
            let row = row.map_err(|error| error.at(entries.place_of(text)))?;
            held += MEMBER * (2 + row.values.capacity());
            room.cover(held)?;
            let start = places.len();
            survey.add_row(&row, |place| places.push(place));
            if survey.work() > 8 * (MAX_DOCUMENT + body.len()) as u64 {
                return Err(Reason::LimitExceeded.says("the tensors stand for too many cells"));
            }
            rows.push((row, start));
        }
        let (findings, mut extractor) = match self.last.take() {
            Some(last) if last.0 == survey.findings() => last,
            _ => {
                let (findings, columns) = (survey.findings().to_vec(), survey.finish()?);
                room.cover(held + COLUMN * columns.all.len())?;
                (findings, Extractor::new(columns.into(), self.meter.clone()))
            }
        };
        let more = report.continues.filter(|more| *more).map(|_| Note::Continues);
        extractor.columns.notes.iter().cloned().chain(more).for_each(|note| report.note(note));
        for (number, (row, start)) in (0..).zip(&rows) {
            extractor.add(row, &places[*start..], report).map_err(|error| error.at(Place::Row(number)))?;
        }
        Ok(self.last.insert((findings, extractor)).1.take())
    }
}
