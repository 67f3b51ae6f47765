//! Hands trials to Slurm, in arrays as large as the site takes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::lanes::lanes;
use super::orders::Orders;
use super::{Cluster, ClusterError, JOB_COMMAND};
use crate::grade::Grader;
use crate::record::TrialId;
use crate::report::duration;
use crate::run::pacer::longest_waits;
use crate::run::plan::Step;
use crate::run::{Plan, RunError, Terms};
use crate::slurm::{self, SlurmError};
use crate::store::{JobArray, OpenArray, RunFolder};
use crate::workspace::Loan;
use crate::{sandbox, text};

/// For copying workspaces, and for all else that has no limit of its own.
const SPARE_TIME: Duration = Duration::from_mins(10);
/// A suite runs once, twice more if it fails, on the base, and for the agent's own tests twice.
const TEST_RUNS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_mins(2);

/// An array that Slurm has.
pub struct Submitted {
    pub open: OpenArray,
    /// Unset for an array of an earlier submitter's.
    pub lane: Option<usize>,
}

struct Lane {
    seats: Option<usize>,
    waiting: VecDeque<TrialId>,
}

struct Needs {
    lane: usize,
    time: Duration,
}

struct Offer {
    file: PathBuf,
    loan: Loan,
}

/// Why nothing is submitted for now.
enum Hold {
    /// Until fewer arrays than this are left. Small arrays in a chain would leave seats empty.
    Arrays(usize),
    Time(Instant),
}

pub struct Submitter<'a> {
    cluster: &'a Cluster,
    folder: &'a RunFolder,
    orders: &'a Orders,
    lanes: Vec<Lane>,
    needs: BTreeMap<TrialId, Needs>,
    offers: BTreeMap<String, Offer>,
    /// The partition's time limit.
    longest_job: Option<Duration>,
    last_array: u32,
    next_lane: usize,
    hold: Option<Hold>,
    pause: Duration,
}

impl<'a> Submitter<'a> {
    pub fn new(
        cluster: &'a Cluster,
        plan: &Plan,
        folder: &'a RunFolder,
        orders: &'a Orders,
        last_array: u32,
    ) -> Result<Self, RunError> {
        if folder.path().to_string_lossy().contains('\\') {
            return Err(ClusterError::Backslash(folder.path().to_owned()).into());
        }
        let (mut offers, mut trials, mut models) = (BTreeMap::new(), Vec::new(), Vec::new());
        for stage in &plan.stages {
            let grader = &stage.grader;
            let loan = Loan::of(grader.base(), grader.key().reference_base());
            let file = loan.offer(grader.base())?;
            offers.insert(grader.task().name.clone(), Offer { file, loan });
            for (id, step) in &stage.trials {
                trials.push((id, grader, step));
                models.push(match step {
                    Step::Play(player) => player.profile.model.as_deref(),
                    Step::Grade(_) => None,
                });
            }
        }
        let (lanes, mut needs) = (lanes(&models, &plan.terms), BTreeMap::new());
        for (number, lane) in lanes.iter().enumerate() {
            let rivals = lane.seats.unwrap_or(lane.trials.len());
            for (id, grader, step) in lane.trials.iter().map(|&trial| trials[trial]) {
                let time = time_for(grader, step, &plan.terms, rivals);
                needs.insert(id.clone(), Needs { lane: number, time });
            }
        }
        let lanes = lanes.iter().map(|lane| Lane { seats: lane.seats, waiting: VecDeque::new() });
        Ok(Self {
            cluster,
            folder,
            orders,
            lanes: lanes.collect(),
            needs,
            offers,
            longest_job: slurm::longest_job(cluster.options.partition().as_deref()),
            last_array,
            next_lane: 0,
            hold: None,
            pause: FIRST_PAUSE,
        })
    }

    pub fn caveats(&self) -> Vec<String> {
        let needed = self.needs.values().map(|needs| needs.time).max();
        let too_short = self.longest_job.zip(needed).filter(|(allowed, needed)| allowed < needed);
        let too_short = too_short.filter(|_| !self.cluster.options.sets_time());
        let too_short = too_short.map(|(allowed, needed)| {
            format!(
                "The partition allows a job {}, and a trial that used all of its time limits and \
                 retries would take {}. One that Slurm stops is left for `resume`.",
                duration(allowed.as_secs_f64()),
                duration(needed.as_secs_f64())
            )
        });
        let is_tied = self.offers.values().any(|offer| !offer.loan.is_whole());
        let tied = is_tied.then(|| {
            format!(
                "Under the sandbox `{}`, a base works only at the path where it was set up, so each \
                 job runs `setup` again. Under bubblewrap none would.",
                self.orders.sandbox
            )
        });
        too_short.into_iter().chain(tied).collect()
    }

    /// Unset where Slurm alone decides.
    pub fn at_once(&self) -> Option<usize> {
        self.lanes.iter().map(|lane| lane.seats).sum()
    }

    pub fn enqueue(&mut self, trials: Vec<TrialId>) {
        for id in trials {
            if let Some(needs) = self.needs.get(&id) {
                self.lanes[needs.lane].waiting.push_back(id);
            }
        }
    }

    pub fn waiting(&self) -> usize {
        self.lanes.iter().map(|lane| lane.waiting.len()).sum()
    }

    /// Submits what Slurm has room for, and adds it to `live`. Gives the refusal, if one has
    /// stopped it for now.
    pub fn submit(
        &mut self,
        live: &mut Vec<Submitted>,
        note: impl Fn(&str),
    ) -> Result<Option<SlurmError>, RunError> {
        match self.hold {
            Some(Hold::Arrays(count)) if live.len() >= count => return Ok(None),
            Some(Hold::Time(until)) if Instant::now() < until => return Ok(None),
            _ => self.hold = None,
        }
        let mut largest = self.cluster.config.largest_array();
        while !sandbox::is_interrupted()
            && let Some(lane) = self.lane_in_turn()
        {
            let size = self.lanes[lane].waiting.len().min(largest);
            match self.submit_array(lane, size, live, &note)? {
                Ok(open) => {
                    self.lanes[lane].waiting.drain(..size);
                    (self.next_lane, self.pause) = (lane + 1, FIRST_PAUSE);
                    live.push(Submitted { open, lane: Some(lane) });
                }
                Err(refusal) if refusal.is_lack_of_room() && !live.is_empty() => {
                    self.hold = Some(Hold::Arrays(live.len()));
                    return Ok(Some(refusal));
                }
                Err(refusal) if refusal.is_lack_of_room() && size > 1 => largest = size / 2,
                Err(refusal) if refusal.is_lack_of_room() || refusal.is_lack_of_answer() => {
                    self.hold = Some(Hold::Time(Instant::now() + self.pause));
                    self.pause = (self.pause * 2).min(LONGEST_PAUSE);
                    return Ok(Some(refusal));
                }
                Err(refusal) => return Err(ClusterError::Refused(refusal).into()),
            }
        }
        Ok(None)
    }

    fn lane_in_turn(&self) -> Option<usize> {
        let mut lanes = (0..self.lanes.len()).map(|it| (it + self.next_lane) % self.lanes.len());
        lanes.find(|&lane| !self.lanes[lane].waiting.is_empty())
    }

    fn submit_array(
        &mut self,
        lane: usize,
        size: usize,
        live: &[Submitted],
        note: impl Fn(&str),
    ) -> Result<Result<OpenArray, SlurmError>, RunError> {
        let number = self.last_array + 1;
        let mut open = self.open_array(number, self.lanes[lane].waiting.range(..size))?;
        let seats = self.lanes[lane].seats;
        let throttle = seats.map(|seats| format!("%{seats}")).unwrap_or_default();
        let logs = open.folder.logs().to_string_lossy().replace('%', "%%");
        let mut options = vec![
            format!("--job-name={}", open.array.name),
            format!("--array=0-{}{throttle}", size - 1),
            format!("--output={logs}/%a.log"),
            format!("--error={logs}/%a.log"),
            "--open-mode=append".to_owned(),
            "--chdir=/".to_owned(),
            // Keys travel in the environment, and so in no script or argument.
            "--export=ALL".to_owned(),
        ];
        // A throttle binds one array, so the next must wait for it.
        let earlier =
            live.iter().filter(|it| seats.is_some() && it.lane.is_none_or(|it| it == lane));
        let earlier: Vec<_> = earlier.map(|it| it.open.job.as_str()).collect();
        if !earlier.is_empty() {
            options.push(format!("--dependency=afterany:{}", earlier.join(":")));
        }
        let minutes = self.minutes_for(&open.array.trials);
        options.extend(minutes.map(|minutes| format!("--time={minutes}")));

        match slurm::submit(&self.cluster.options.with(options), &script(number, &open.array)) {
            Ok(job) => open.job = job,
            // If Slurm took the jobs after all, they find no permit and do nothing.
            Err(refusal) => return Ok(open.folder.discard().map(|()| Err(refusal))?),
        }
        self.last_array = number;
        let each = minutes.map(|minutes| duration(Duration::from_mins(minutes).as_secs_f64()));
        let each = each.map(|time| format!(", with {time} for each"));
        let (trials, each) = (text::counted(size, "trial"), each.unwrap_or_default());
        note(&format!("Submitted {trials} as job {}{each}.", open.job));
        Ok(Ok(open))
    }

    fn open_array<'b>(
        &self,
        number: u32,
        trials: impl Iterator<Item = &'b TrialId>,
    ) -> Result<OpenArray, RunError> {
        let trials: Vec<TrialId> = trials.cloned().collect();
        let tasks: BTreeSet<&String> = trials.iter().map(|id| &id.task).collect();
        let offers = || self.offers.iter().filter(|(task, _)| tasks.contains(task));
        let loans = offers().map(|(task, offer)| (task.clone(), offer.file.clone())).collect();
        let cache_entries = offers().flat_map(|(_, offer)| offer.loan.entries()).collect();
        let (name, run) = (format!("arena-{}", super::token()), self.folder.path().to_owned());
        let array = JobArray { name, run, trials, cache_entries };
        Ok(self.folder.open_array(number, array, &Orders { loans, ..self.orders.clone() })?)
    }

    /// Unset where the user has given a time.
    fn minutes_for(&self, trials: &[TrialId]) -> Option<u64> {
        const LONGEST: Duration = Duration::from_hours(24 * 365);
        let needed = trials.iter().filter_map(|id| Some(self.needs.get(id)?.time)).max()?;
        let allowed = self.longest_job.unwrap_or(LONGEST);
        let minutes = needed.as_secs().div_ceil(60).min(allowed.as_secs() / 60);
        Some(minutes.max(1)).filter(|_| !self.cluster.options.sets_time())
    }
}

/// Enough for a trial that runs into each of its own limits. `rivals` jobs may wait with it to start.
fn time_for(grader: &Grader, step: &Step, terms: &Terms, rivals: usize) -> Duration {
    let task = grader.task();
    let mut times = vec![SPARE_TIME];
    // A patch that changes dependencies has `setup` run again.
    times.extend(task.setup.as_ref().map(|_| task.setup_timeout.0));
    let gates = grader.baseline().gates.iter();
    times.extend(gates.map(|gate| gate.command.time_limit.saturating_mul(TEST_RUNS)));
    if let Step::Play(player) = step {
        times.extend(player.agent().map(|_| task.timeout.0));
        if let Some(model) = &player.profile.model {
            times.extend([task.timeout.0.saturating_mul(terms.retries), longest_waits(terms)]);
            let rpm =
                terms.limits.iter().filter(|it| it.covers(model)).filter_map(|it| it.rpm).min();
            times.extend(rpm.map(|rpm| Duration::from_mins(rivals as u64) / rpm.get()));
        }
    }
    times.into_iter().fold(Duration::ZERO, Duration::saturating_add)
}

fn script(number: u32, array: &JobArray) -> String {
    let [arena, run] =
        [sandbox::own_program(), &array.run].map(|path| text::shell_word(&path.to_string_lossy()));
    format!(
        "#!/bin/sh\n\
         arena={arena}\n\
         if ! [ -x \"$arena\" ]; then\n  \
           echo \"it does not see $arena. Install arena where every node has it at the same path.\"\n  \
           exit 127\n\
         fi\n\
         exec \"$arena\" {JOB_COMMAND} {run} {number} {}\n",
        array.name
    )
}
