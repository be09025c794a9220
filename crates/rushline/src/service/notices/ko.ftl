granted-subject = { $item } 신청이 확정되었습니다
granted = 대기 순서가 되어 { $item } 신청이 확정되었습니다.
granted-instead-of = 요청하신 대로 { $item } 신청은 취소되었습니다.

offered-subject = { $item }에 자리가 났습니다. 수락해 주세요
offered = 대기 순서가 되어 { $item } 자리를 확보해 두었습니다.
offered-instead-of = 수락하면 { $item } 신청은 취소됩니다.
accept-by = { $until }까지 수락하지 않으면 다음 대기자에게 넘어갑니다.

cancelled-subject = { $item } 취소 안내
cancelled-seat = { $item } 운영이 취소되어 신청 내역에서 빠졌습니다.
cancelled-wait = { $item } 운영이 취소되어 대기가 종료되었습니다.
moved = { $item } 신청으로 옮겨 드렸습니다.
reason = 사유: { $reason }

see = 신청 내역 보기:
