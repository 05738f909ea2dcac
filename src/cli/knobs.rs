//! Flags that are made of the engine's tables of options.

use std::marker::PhantomData;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};

use crate::documents::{CONVERSIONS, KEYS, Knob, READINGS, Takes};

/// Some rows of a table.
pub trait Table {
    fn flags() -> Vec<Arg>;
}

/// The flags of a [`Table`] that were given, each with its name and its value.
#[derive(Clone)]
pub struct Given<T>(Vec<(String, Option<String>)>, PhantomData<T>);

impl<T> Given<T> {
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().map(|(name, value)| (&**name, value.as_deref()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|(own, _)| own == name)
    }
}

impl<T: Table> clap::FromArgMatches for Given<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for flag in T::flags() {
            let name = flag.get_id().as_str();
            given.extend(
                matches
                    .get_many::<String>(name)
                    .into_iter()
                    .flatten()
                    .map(|value| (name.to_owned(), Some(value.clone()))),
            );
        }
        Ok(Self(given, PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl<T: Table> clap::Args for Given<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::flags())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

fn flag<T>(knob: &Knob<T>) -> Arg {
    let flag = Arg::new(knob.name).long(knob.name).help(knob.help);
    match knob.takes {
        // A value lets it undo a mapping's file.
        Takes::Switch => flag
            .action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL"),
        Takes::Choice(name, choices) => {
            flag.value_name(name).value_parser(PossibleValuesParser::new(choices())).ignore_case(true)
        }
        Takes::Number(name) => flag.value_name(name).allow_hyphen_values(true),
        Takes::Text(name) => flag.value_name(name),
        Takes::Texts(name) => flag.value_name(name).action(ArgAction::Append),
        Takes::File => flag.value_name("FILE").value_hint(ValueHint::FilePath),
    }
}

#[derive(Clone)]
pub struct Conversions;
pub struct FeedKeys;
pub struct ExtractKeys;

impl Table for Conversions {
    fn flags() -> Vec<Arg> {
        let plain = |knob: &Knob<_>| {
            if matches!(knob.takes, Takes::Switch) {
                flag(knob).num_args(0).require_equals(false)
            } else {
                flag(knob)
            }
        };
        CONVERSIONS.iter().map(|knob| plain(knob).help_heading("Values")).collect()
    }
}

impl Table for FeedKeys {
    fn flags() -> Vec<Arg> {
        KEYS.iter().filter(|key| key.feeds).map(|key| flag(&key.knob).help_heading("Mapping")).collect()
    }
}

impl Table for ExtractKeys {
    fn flags() -> Vec<Arg> {
        KEYS.iter().filter(|key| key.extracts).map(|key| flag(&key.knob).help_heading("Mapping")).collect()
    }
}

/// The part of the manual that lists what may follow a column in `--field`.
pub fn options_help() -> String {
    let lines = CONVERSIONS.iter().chain(&READINGS).map(|knob| {
        let spelled = match knob.takes {
            Takes::Choice(_, choices) if choices().len() <= 2 => {
                format!("{}={}", knob.name, choices().join("|"))
            }
            Takes::Choice(value, _) | Takes::Number(value) | Takes::Text(value) => {
                format!("{}={value}", knob.name)
            }
            _ => knob.name.to_owned(),
        };
        format!("  {spelled:<18} {}\n", knob.help.split_once(". ").map_or(knob.help, |(first, _)| first))
    });
    format!("Options of --field:\n{}", lines.collect::<String>())
}
