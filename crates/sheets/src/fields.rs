//! The fields of each sheet, and the names that their columns usually have.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Items,
    Courses,
    People,
    Seats,
}

macro_rules! fields {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($variant,)* }

        impl Field {
            pub(super) const COUNT: usize = [$($name,)*].len();

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

fields! {
    Id = "id",
    Title = "title",
    Course = "course",
    Term = "term",
    Credits = "credits",
    Capacity = "capacity",
    Meetings = "meetings",
    Days = "days",
    Date = "date",
    Start = "start",
    End = "end",
    From = "from",
    Until = "until",
    Tags = "tags",
    Opens = "opens",
    Closes = "closes",
    OpenTo = "open_to",
    Requires = "requires",
    Reserved = "reserved",
    Pool = "pool",
    Cancelled = "cancelled",
    Name = "name",
    Email = "email",
    Groups = "groups",
    MaxCredits = "max_credits",
    Completed = "completed",
    Blocked = "blocked",
    Person = "person",
    Item = "item",
    Quantity = "quantity",
    HeldUntil = "held_until",
}

/// The column of an export that lists which of its other columns are kept ones.
pub(super) const KEPT: &str = "kept";

/// Some of a sheet's fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Fields(u64);

impl Fields {
    pub fn has(self, field: Field) -> bool {
        self.0 & 1 << field as u8 != 0
    }

    pub fn add(&mut self, field: Field) {
        self.0 |= 1 << field as u8;
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Items => "items",
            Self::Courses => "courses",
            Self::People => "people",
            Self::Seats => "seats",
        }
    }

    /// The required ones come first.
    pub fn fields(self) -> &'static [Field] {
        use Field::*;
        match self {
            Self::Items => &[
                Id, Title, Course, Term, Credits, Capacity, Meetings, Days, Date, Start, End, From,
                Until, Tags, Opens, Closes, OpenTo, Requires, Reserved, Pool, Cancelled,
            ],
            Self::Courses => &[Course, Title, Credits, Requires, Tags],
            Self::People => &[Id, Name, Email, Groups, MaxCredits, Completed, Opens, Blocked],
            Self::Seats => &[Person, Item, Quantity, Credits, HeldUntil],
        }
    }

    pub fn required(self) -> &'static [Field] {
        &self.fields()[..if self == Self::Seats { 2 } else { 1 }]
    }

    /// The field of this name, in any letter case and with any spaces or marks.
    pub(super) fn field(self, name: &str) -> Option<Field> {
        let name = squeeze(name);
        self.fields().iter().copied().find(|field| squeeze(field.name()) == name)
    }

    /// The field that a column of this name usually holds.
    pub(super) fn usual_field(self, column: &str) -> Option<Field> {
        let column = squeeze(column);
        let is_usual = |field: &Field| self.usual_names(*field).split(' ').any(|it| it == column);
        self.fields().iter().copied().find(is_usual).filter(|_| !column.is_empty())
    }

    fn usual_names(self, field: Field) -> &'static str {
        match (self, field) {
            (Self::Items, Field::Id) | (_, Field::Item) => {
                "item itemid crn sectionid secid classid classnbr classnumber eventid slotid 강좌번호"
            }
            (_, Field::Id | Field::Person) => {
                "person personid student studentid studentnumber studentno userid memberid \
                 emplid 학번"
            }
            (_, Field::Title) => "name coursetitle coursename eventname 과목명 교과목명",
            (_, Field::Course) => "courseid coursecode 학수번호 과목코드 교과목번호",
            (_, Field::Term) => "semester quarter termcode 학기",
            (_, Field::Credits) => "credit units credithours credithrs ects 학점",
            (_, Field::Capacity) => {
                "cap seats totalseats maxseats places limit maxenrollment maxenrolment \
                 maxenroll maxenrol maxenrl maxcapacity maxstudents maxparticipants maxattendees \
                 seatlimit seatcap enrlcap enrolmentcap enrolmentlimit classsize spots \
                 enrollmentcap enrollmentcapacity enrollmentlimit 정원 수강정원"
            }
            (_, Field::Meetings) => {
                "meeting schedule time times meetingtime meetingtimes daystimes daysandtimes \
                 meetingpattern meetingpatterns 강의시간 수업시간 시간"
            }
            (_, Field::Days) => "day weekday weekdays meetingdays 요일",
            (_, Field::Date) => "dates meetingdates 날짜",
            (_, Field::Start) => "starts starttime begin begins begintime 시작시간",
            (_, Field::End) => "ends endtime finish 종료시간",
            (_, Field::From) => "startdate begindate firstday 시작일",
            (_, Field::Until) => "enddate lastday 종료일",
            (_, Field::Tags) => "tag",
            (_, Field::Opens) => "opensat appointment timeticket",
            (_, Field::Closes) => "closesat",
            (_, Field::Requires) => "prerequisite prerequisites prereq prereqs 선수과목",
            (_, Field::Reserved) => "reservedseats",
            (_, Field::Cancelled) => "canceled",
            (_, Field::Name) => "fullname studentname displayname 이름 성명",
            (_, Field::Email) => "emailaddress mail 이메일",
            (_, Field::Groups) => "group",
            (_, Field::MaxCredits) => "maxunits maximumcredits creditlimit creditcap",
            (_, Field::Completed) => "completedcourses",
            (_, Field::Quantity) => "qty tickets",
            (_, Field::OpenTo | Field::Pool | Field::Blocked | Field::HeldUntil) => "",
        }
    }
}

/// Letters and digits alone, in lower case, so that `Open To` is `open_to`.
pub(super) fn squeeze(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
