## The frame

sections = 메뉴
home = 신청 내역
search = 검색
basket = 장바구니
timetable = 시간표
history = 기록
sign-in = 로그인
sign-out = 로그아웃
to-home = 신청 내역 보기
to-search = 신청할 항목 찾기
to-basket = 장바구니 열기
pages = 페이지
page-of = { $pages }쪽 중 { $count }쪽
previous = 이전
next = 다음

## Amounts and times

credits = { $count }학점
credits-choice = { $choice }학점
credits-of = { $most }학점 중 { $count }학점
seats = { $count }자리
more = 외 { $count }건
from-date = { $from }부터
until-date = { $until }까지
between-dates = { $from }부터 { $until }까지
days-short = 일
opens-at = { $time } 신청 시작
open-now = 지금 신청 가능

## How an item stands

left = { $count }자리 남음
full = { $count ->
    [0] 마감
   *[other] 마감, { $count }명 대기
}
no-limit = 인원 제한 없음
cancelled = 취소됨
yours = { $count ->
    [1] 신청 완료
   *[other] { $count }자리 신청 완료
}
offered = { $count ->
    [1] 수락 대기
   *[other] { $count }자리 수락 대기
}
held = { $count ->
    [1] 임시 확보
   *[other] { $count }자리 임시 확보
}
place = 대기 { $count }번
unconfirmed = 확정 전

## Buttons

apply = 신청
swap = 바꾸기
join = 대기 신청
change = 변경
accept = 수락
confirm = 확정
add = 장바구니에 담기
add-short = + 담기
take-out-short = ✓ 담음
take-out = 장바구니에서 빼기
update-basket = 장바구니에 반영
move-up = 위로
see-choices = 자세히 보기
give-up = 신청 취소
leave = 대기 취소
decline = 포기
keep = 그대로 두기
try-again = 다시 시도
send-again = 다시 보내기

## My seats

no-seats = 현재 신청한 항목이 없습니다.
prepare = 장바구니에 미리 담아 두면 시작할 때 한 번에 신청할 수 있습니다.
basket-has = 장바구니에 항목이 { $count }개 남아 있습니다.
to-confirm = 응답이 필요합니다
confirm-by = { $time }까지 응답하지 않으면 자리가 사라집니다. 남은 시간:
confirm-drops = 확정하면 { $item } 신청은 취소됩니다.
done = 신청 마치기
done-explained = 다음 사람이 들어올 수 있고, 이어서 로그아웃할 수 있습니다. 신청 내역은 그대로 유지됩니다.
waitlists = 대기 중
passed-over = 지금 상태로는 자리가 나도 받을 수 없습니다.
give-up-question = 신청을 취소할까요?
give-up-warning = 취소한 자리는 곧바로 다른 사람에게 갈 수 있습니다. 다른 항목으로 옮기려면 그 항목에서 바꾸기를 이용하세요.
leave-question = 대기를 취소할까요?
leave-warning = 다시 대기하면 맨 뒤에서 시작합니다.
decline-question = 이 자리를 포기할까요?
decline-warning = 자리는 다음 사람에게 넘어갑니다.

## What was just done

did-grant = { $count ->
    [1] { $item } 신청이 완료되었습니다.
   *[other] { $item } { $count }자리 신청이 완료되었습니다.
}
did-swap = { $other } 대신 { $item } 신청이 완료되었습니다.
did-hold = { $item } 자리가 임시로 확보되어 있습니다. 아래에서 확정하세요.
did-wait = { $item } 정원이 차서 대기 { $count }번으로 등록되었습니다.
did-cancel = { $item } 신청이 취소되었습니다.
did-earlier = { $item } 요청은 이미 처리되었습니다. 현재 상태는 아래와 같습니다.
did-nothing = 바뀐 것은 없습니다.

## Search

search-for = 이름 또는 코드
day = 날짜 또는 요일
any-day = 모든 요일
tag = 분류
any-tag = 모든 분류
term = 학기
any-term = 모든 학기
only-free = 남은 자리 있음
with-past = 지난 항목 포함
found = { $count }건
no-match = 검색 결과가 없습니다. 검색어나 조건을 줄여 보세요.
no-items = 아직 등록된 항목이 없습니다. 나중에 다시 확인하세요.
bad-search = 검색할 수 없습니다. 검색어는 12단어 이하로 입력하고, 날짜는 목록에서 고르세요.
hint-clash = 시간 겹침: { $item }
hint-same-course = 같은 과목 신청됨: { $item }
hint-credit-limit = 최대 학점 초과
hint-limit = 신청 한도 초과
hint-not-eligible = 신청 대상 아님
hint-prerequisite = 선수 과목 필요
hint-reserved = 남은 자리는 다른 그룹 몫
hint-closed = 신청 기간 종료

## One item

when = 시간
untimed = 시간 미정
quantity = 인원
credits-label = 학점
capacity = 정원
reserved-for = { $group } 몫 { $count }자리
open-to = 신청 대상
requires = 선수 과목
closes = 신청 마감
course = 과목
cancelled-because = 사유: { $reason }
sections-of = { $course } 분반 모두 보기
waitlist-explained = 지금은 자리가 없습니다. 자리가 나면 대기 순서대로 배정됩니다.
in-exchange = 기존 신청과 바꾸기
swap-needed = 선택된 항목은 이 항목과 함께 신청할 수 없습니다.
swap-is-safe = 새 자리를 받지 못하면 기존 자리는 그대로 유지됩니다.

## The basket

basket-empty = 장바구니가 비어 있습니다. 원하는 항목을 담아 한 번에 신청하세요.
basket-explained = 위에서부터 차례로 신청합니다. 장바구니는 자리를 확보하지 않으며, 이 브라우저에만 저장됩니다.
basket-link = 다른 기기로 옮기는 링크
brought = 이 링크에 담긴 항목:
wait-if-full = 정원이 차면 대기 신청
together = 모두 가능할 때만 신청(대기 없음)
apply-all = { $count ->
    [1] 신청
   *[other] { $count }개 모두 신청
}
line-up = 대기실로 가기
line-up-explained = 신청하려면 대기실을 거쳐야 합니다. 시작 전에 들어가 계세요. 장바구니는 그대로 유지됩니다.
sign-in-first = 신청하시려면 { $open }먼저 로그인{ $close }해 주세요. 나중에 로그인하면 맨 뒤에서 다시 기다리게 됩니다.
in-your-basket = 장바구니
prepare-meanwhile = 기다리는 동안 새 탭에서 장바구니 담기

## The timetable

no-timetable = 신청이 완료되면 시간표가 채워집니다.
each-week = 매주
coming = 다가오는 일정
past = 지난 일정
to-calendar = 캘린더에 추가(.ics)
calendar-weeks = 종료일이 없는 주간 일정은 캘린더 파일에서 { $count }주 동안 반복됩니다.

## History

history-explained = 최근 기록부터 표시합니다. 모든 요청은 접수 번호 순서대로 처리됩니다.
no-history = 아직 신청 기록이 없습니다.
entry = 접수 번호 { $count }
outcome-granted = 신청 완료
outcome-waitlisted = 대기
outcome-held = 임시 확보
outcome-offered = 수락 대기
outcome-cancelled = 취소됨
outcome-lapsed = 기한 만료
outcome-refused = 거절됨

## Pages that say one thing

signed-out-title = 로그아웃되었습니다
signed-out = 로그인한 뒤 다시 시도하세요.
not-listed-title = 명단에 없습니다
not-listed = 명단에 있는 사람만 신청할 수 있습니다. 운영자에게 등록을 요청하세요.
other-site-title = 다른 사이트에서 온 요청입니다
other-site = 이 사이트의 버튼을 이용하세요.
too-fast-title = 요청이 너무 많습니다
too-fast = 잠시 후 다시 시도하세요.
allowance-spent-title = 요청이 너무 많습니다
allowance-spent = 신청과 취소를 너무 여러 번 했습니다. 몇 분 뒤에 다시 시도해 주세요.
came-through-title = 자리가 났습니다
came-through = 그 페이지를 연 뒤에 차례가 되어 더 이상 대기 중이 아닙니다. 신청 내역에서 자리를 확인하거나 취소할 수 있습니다.
changed-title = 내역이 바뀌었습니다
changed = 이 항목의 신청 내역이 그 페이지에 표시된 것과 다릅니다. 현재 상태를 확인해 주세요.
bad-form-title = 요청을 읽을 수 없습니다
bad-form = 페이지를 다시 열고 항목을 1~20개 고르세요.
bad-number-title = 숫자를 확인하세요
bad-number = 돌아가서 인원은 1 이상의 정수로, 학점은 3이나 2.5 같은 숫자로 입력하세요.
basket-full-title = 장바구니가 가득 찼습니다
basket-full = 20개까지 담을 수 있습니다. 일부를 신청하거나 뺀 뒤 다시 담으세요.
no-such-item-title = 항목이 없습니다
no-such-item = 링크가 잘못되었을 수 있습니다. 이름으로 검색해 보세요.
no-such-page-title = 페이지가 없습니다
no-such-page = 주소를 확인하거나 신청 내역에서 다시 시작하세요.
busy-title = 지금은 처리할 수 없습니다
busy = 몇 초 뒤 다시 시도하세요.
outcome-unknown-title = 처리 결과를 확인하지 못했습니다
outcome-unknown = 저장되었을 수도 있습니다. 다시 보내면 결과를 알 수 있으며, 두 번 처리되지는 않습니다.
