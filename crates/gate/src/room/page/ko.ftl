## A heading, and the advice under it

waiting = 접속 대기 중입니다
    .advice = 이 페이지를 열어 두시면 차례가 되었을 때 자동으로 이동합니다. 새로고침하거나 탭을 더 열어도 순서는 바뀌지 않습니다.
early = 곧 시작합니다
    .advice = 이 페이지를 열어 두세요. 시작 시각에 대기 중인 분들의 순서는 무작위로 정해지므로, 더 일찍 오거나 새로고침해도 달라지지 않습니다.
not-yet = 아직 신청 시간이 아닙니다
    .advice = 이 페이지를 열어 두시면 시간이 되었을 때 자동으로 줄을 섭니다.
for-others = 지금은 신청 대상이 아닙니다
    .advice = 예정된 신청 시간이 없습니다. 이 페이지를 열어 두시면 대기자가 없을 때 자동으로 입장합니다.
paused = 입장이 잠시 중단되었습니다
    .advice = 순서는 유지됩니다. 이 페이지를 열어 두시면 자동으로 이동합니다.
stopped = 사이트를 잠시 닫았습니다
    .advice = 순서는 유지됩니다. 이 페이지를 열어 두시면 자동으로 이동합니다.
origin-down = 사이트가 응답하지 않습니다
    .advice = 순서는 유지되며, 사이트가 복구되는 대로 입장을 다시 시작합니다.
busy = 잠시만 기다려 주세요
    .advice = 대기 순서를 배정하는 동안 이 페이지를 열어 두세요.
failed = 요청을 처리하지 못했습니다
    .advice = 변경된 것은 없습니다. 잠시 후 이 페이지를 새로고침해 주세요.
line-full = 대기열이 가득 찼습니다
    .advice = 아직 순서를 받지 못했습니다. 이 페이지를 열어 두시면 자리가 나는 대로 줄을 섭니다.
inside = 차례가 되었습니다
    .advice = 지금 입장하실 수 있습니다.
inside-unsent = { inside }
    .advice = 브라우저의 뒤로 가기 버튼으로 양식에 돌아가 다시 제출해 주세요.
left = 대기를 종료했습니다
    .advice = 다음 분께 순서가 넘어갔습니다. 감사합니다.
cookies = 쿠키를 허용해 주세요
    .advice = 대기 순서는 쿠키에 보관되는데, 브라우저가 쿠키를 보내지 않았습니다. 이 사이트의 쿠키를 허용하거나 다른 브라우저에서 다시 시도해 주세요.
bad-link = 사용할 수 없는 링크입니다
    .advice = 만료되었거나 일부가 빠진 링크입니다. 새 링크를 요청하거나 순서대로 기다려 주세요.
other-person = 다른 사람의 페이지였습니다
    .advice = 그 사람은 더 이상 로그인되어 있지 않으므로 변경된 것은 없습니다.

## The rest of the page

unsent = 보내신 내용은 처리되지 않았습니다. 차례가 되면 다시 제출해 주세요.
opens-in = 시작까지
your-time-in = 내 신청 시간까지
progress = 진행 상황
no-estimate = 예상 대기 시간을 계산하고 있습니다.
offline = 연결이 끊어졌습니다. 계속 다시 시도하며, 순서는 유지됩니다.
leave = 대기 취소
try-again = 다시 시도
to-site = 사이트로 이동

ahead = { $count ->
    [0] { $open }다음 차례입니다{ $close }
   *[other] 내 앞에 { $open }{ $people }명{ $close }
}
wait-short = 예상 대기 시간: 1분 이내
wait-minutes = 예상 대기 시간: 약 { $amount }분
wait-hours = 예상 대기 시간: 약 { $amount }시간
